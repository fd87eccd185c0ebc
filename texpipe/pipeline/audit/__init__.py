"""`texpipe audit`: whether a dataset can support a figure."""
