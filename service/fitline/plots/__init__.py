"""Pictures of models. The modules here reduce a model to a few arrays; `drawing` draws those."""
