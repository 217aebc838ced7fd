"""Pure tensor functions. Apart from `export`, only this package depends on the backend."""
