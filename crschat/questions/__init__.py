"""From reviews to a bank of usage questions. `build` runs the stages in this order:

1. `reviews` reads reviews and their items, and `subjects` says how an item is described.
2. `candidates` finds the sentences that may state a usage; `sources` does so for whole files.
3. `generators` name each item's subject and write a question or N/A; `training` fine-tunes them.
4. `phrasing` takes a question apart, and `filters` drop the usages that are not worth asking.
5. `usages` merges paraphrases, by their `embedding`.
6. `purposes` finds a domain's purposes among the usages, and pairs them with its attributes.
7. `wordings` samples other ways to ask, `bank` is the file that results, and `curation` edits it.

The stages hand their results to each other through the `store`, which holds all the SQL.
"""
