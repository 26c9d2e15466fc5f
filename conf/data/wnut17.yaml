# Derczynski et al. 2017
dataset: flaitenberger/wnut_17
tag_column: ner_tags
