"""The web console. `routes.py` signs in and serves, `pages.py` gathers what each page shows."""
