import click


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    bash, zsh:  eval "$(sureval completion bash)"
    fish:       sureval completion fish | source
    """
    from click.shell_completion import shell_complete

    root = context.find_root().command
    shell_complete(root, {}, "sureval", "_SUREVAL_COMPLETE", f"{shell}_source")
