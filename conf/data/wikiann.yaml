# Pan et al. 2017, in the language that `data.language` names.
language: en
dataset: unimelb-nlp/wikiann
subset: ${data.language}
tag_column: ner_tags
