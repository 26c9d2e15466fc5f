defaults:
  - schema
  - _self_
  - data: demo
  - model: frozen_transformer_crf
  - committee: none
  - consumer: none
  - acquisition: margin
  - selection: diverse
  - annotation: full
  - cost: tokens
  - balance: none
  - tasks: auto
  - stopping: budget
  - loop: active
  - tracker: none
  - experiment: null
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
device: auto
output_dir: null  # a new folder under outputs/
resume: null      # a run's folder, to go on with
replay: null      # a run's folder, on whose sample to train another tagger

hints:
  terms: null        # a file of names and patterns
  model: null        # a Hugging Face token classifier, a spaCy pipeline or an alner model
  predictions: null  # a file with another system's spans for the pool's text
  terms_options: null        # how to read those two files, as {term_column:2} or {spans_field:found}
  predictions_options: null
  types: null        # a map from those systems' types to the corpus's, as {PER:person}; null goes by their names
  llm:
    url: null        # a server that speaks OpenAI's chat protocol; its key is read from $ALNER_LLM_KEY
    model: null
    guidelines: ""   # what counts as an entity, in your words
    budget: 2000     # the most sentences to send
  keep: true         # false makes a model that predicts without any hint

finish:              # a goal for the whole of data.train; the run ends when that is certified
  recall: null
  precision: null
  measure: exact     # or masked: every letter and digit of an entity is inside some span
  types: null        # those that count; null is all

mistakes:            # the chance of each for a span; a list such as [0,0,0.3] has one for each simulated annotator
  miss: 0.0
  swap: 0.0          # it gets another type
  shift: 0.0         # one of its edges moves by a token
  spurious: 0.0      # for each sentence: a span is marked that is no entity
  accept: 0.0        # for each wrong suggestion: it is kept; above 0, the model suggests

# alner chooses the run's folder and writes the config itself, since Hydra would write over what is there.
hydra:
  output_subdir: null
  run:
    dir: .
  job:
    chdir: false
  help:
    app_name: alner train
    header: Simulate active learning on a labelled corpus. Give settings as key=value, and -m to sweep over a,b,c.
    footer: "Example: alner train data.train=train.tsv data.test=test.tsv model=feature_crf loop.budget=10000"
