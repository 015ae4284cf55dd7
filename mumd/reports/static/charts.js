// Draws plotly charts in the page's theme. plotly renders some HTML, so every string is escaped here.
"use strict";

const PALETTE = [
  "#2f6fde", "#f08a24", "#1fa187", "#d9486a", "#8a63d2", "#d4b016", "#39a9db", "#a2653e", "#e27fc4", "#6aa636",
  "#27408b", "#b8480f", "#7fcdbb", "#8e244d", "#b9a3ee", "#7a7412", "#9cc7f5", "#f4b894", "#0b6651", "#b5d77a",
];
const CHART_HEIGHT = 360;
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;" };

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const isRecord = (value) => value?.constructor === Object;

function asText(value, key) {
  if (typeof value === "string") {
    return key === "hovertemplate" ? value : value.replace(/[&<>]/g, (mark) => ENTITIES[mark]);
  }
  if (Array.isArray(value)) return value.map((item) => asText(item, key));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, asText(item, name)]));
}

function chartTheme() {
  const [ink, muted, line, card] = ["ink", "muted", "line", "card"].map(themeColour);
  const axis = { gridcolor: line, linecolor: line, zeroline: false, automargin: true, title: { standoff: 10 } };
  return {
    colorway: PALETTE,
    colorscale: { sequential: [[0, themeColour("ground")], [0.55, "#5b93ee"], [1, themeColour("deep")]] },
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: muted },
    hoverlabel: { bgcolor: card, bordercolor: line, font: { color: ink }, namelength: -1 },
    hovermode: "closest",
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    margin: { l: 8, r: 8, t: 16, b: 8 },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    xaxis: axis,
    yaxis: axis,
  };
}

function drawChart(node, traces, layout) {
  const heatmap = [{ autocolorscale: true, colorbar: { thickness: 12, outlinewidth: 0 } }];
  const template = { layout: chartTheme(), data: { heatmap } };
  // uirevision keeps the reader's zoom when new data arrives.
  const themed = { height: CHART_HEIGHT, ...asText(layout), template, uirevision: true };
  node.style.height = `${themed.height}px`;
  const options = { responsive: true, displayModeBar: false, showTips: false };
  return Plotly.react(node, asText(traces), themed, options);
}

for (const source of document.querySelectorAll("script.figure")) {
  const { traces, layout } = JSON.parse(source.textContent);
  drawChart(source.parentNode, traces, layout);
}
