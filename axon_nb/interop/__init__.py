"""Traces from other frameworks in; Parquet, PROV and graphs out."""
