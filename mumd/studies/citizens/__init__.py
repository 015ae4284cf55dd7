"""The whole analysis of "Characterization of citizens using word2vec and latent topic analysis"."""
