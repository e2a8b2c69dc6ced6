"""Detection methods and the models behind them."""
