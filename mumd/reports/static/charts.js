// Draws the studies' plotly charts in the page's theme. plotly renders some HTML, so every string is escaped here.
"use strict";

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
    colorway: Array.from({ length: 20 }, (_, number) => themeColour(`colour-${number}`)),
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
  const themed = { height: CHART_HEIGHT, ...asText(layout), template };
  node.style.height = `${themed.height}px`;
  const options = { responsive: true, displayModeBar: false, showTips: false };
  return Plotly.newPlot(node, asText(traces), themed, options);
}

for (const source of document.querySelectorAll("script.figure")) {
  const { traces, layout } = JSON.parse(source.textContent);
  drawChart(source.parentNode, traces, layout);
}
