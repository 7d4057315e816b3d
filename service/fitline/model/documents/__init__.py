"""A model to and from its document: versioned JSON, with arrays kept bit for bit."""
