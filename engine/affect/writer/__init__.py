"""EPA to sentence: the seminar's variational autoencoder, after Hu et al. (2017)."""
