"""Linear CRFs, and the compiled products that make them fast."""
