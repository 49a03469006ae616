import typer

from houndcli.output import progress


def register(app: typer.Typer) -> None:
    app.command()(prepare)


def prepare() -> None:
    """Compile and fetch now what the first search would wait for."""
    from houndlab.prepare import prepare

    prepare(progress)
