# Tjong Kim Sang and De Meulder 2003. Reuters licenses the text for research only.
dataset: eriktks/conll2003
revision: refs/convert/parquet
tag_column: ner_tags
