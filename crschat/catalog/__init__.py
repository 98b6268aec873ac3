"""From a user's files to a catalogue.

`tables` turns any file into rows, and `raw` reads items and likes from those rows. `sources` knows
which files a data set has. `attributes` cleans the result into the types of `catalog`, with the
words in `vocabulary` and `kinds`. `purpose_fit` then estimates the catalogue's `purposes`.
"""
