"""Asks a forge who has reviewed a change. It is loaded only for `--reviews`."""
