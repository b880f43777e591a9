"""The sphere, its projections and its icosahedral mesh. No network lives here."""
