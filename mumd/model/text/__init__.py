"""From text to word numbers: normalisation, tokens and the lexicon."""
