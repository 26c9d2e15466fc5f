# Ding et al. 2021, with its coarse types. `data.tag_column=fine_ner_tags` gives the fine ones.
dataset: DFKI-SLT/few-nerd
subset: supervised
tag_column: ner_tags
scheme: IO
