import typer


def train(context: typer.Context) -> None:
    """Simulate active learning on a labelled corpus. Takes Hydra overrides, as `python -m alner.train` does."""
    from alner.train import main

    main(context.args)
