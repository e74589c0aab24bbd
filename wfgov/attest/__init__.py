"""Signed statements: in-toto, in DSSE, in Sigstore bundles."""
