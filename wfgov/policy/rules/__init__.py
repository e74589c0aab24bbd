"""The checks that find what the rules report. Their table is policy/catalogue.py."""
