"""The seminar's experiment: affective embeddings, losses and decoding, in Tables 1-4."""
