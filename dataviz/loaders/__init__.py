"""Other people's loaders: what their batches hold, and the record of what they delivered."""
