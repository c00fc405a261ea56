"""The only code that knows Parquet and the layout of a results folder."""
