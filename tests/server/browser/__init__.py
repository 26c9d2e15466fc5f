"""Real Chromium, against a real `alner serve`. What needs no browser is tested in tests/pages."""
