"""How far the tests go. With WFGOV_TEST_THOROUGH=1, as in CI, they take their full sizes."""

import os

THOROUGH = bool(os.environ.get("WFGOV_TEST_THOROUGH"))


def sized(usual, thorough):
    return thorough if THOROUGH else usual
