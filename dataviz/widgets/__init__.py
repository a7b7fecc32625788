"""State and wiring of the notebook apps."""
