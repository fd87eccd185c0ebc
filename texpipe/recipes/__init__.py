"""The one road from a file to a row: read, mask, cut, degrade, describe."""
