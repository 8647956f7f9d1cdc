"""The web console. `routes.py` serves it, and `curating.py` and `tracing.py` gather what each page shows."""
