"""The only part of raysearch that imports Ray: starting it, and handing it extraction and trials."""
