"""The reader: every question, export, and the indexes behind them."""
