"""Taggers that are trained by gradient descent: a network that gives word vectors, under a CRF."""
