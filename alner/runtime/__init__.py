"""What runs inside a packaged model. A wheel holds a copy of these modules, and of all that they import from alner.

So they import from modules and never from packages, and nothing that needs torch, numba or a network.
"""
