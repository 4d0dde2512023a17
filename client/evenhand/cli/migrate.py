"""`evenhand migrate`."""

from typing import Annotated

import typer

from evenhand.cli.server_options import Home, server_settings


def migrate(
    home: Home = None,
    create_bucket: Annotated[
        bool, typer.Option("--create-bucket", help="Also create the storage's bucket, if it is missing.")
    ] = False,
) -> None:
    """Bring the database up to this release's layout. Gateways and workers also do so as they start."""
    with server_settings(home=home) as settings:
        from evenhand_store import migrations
        from evenhand_store.database.connections import connect
        from evenhand_store.files.storage import BucketStorage, open_storage

        migrations.migrate(connect(settings.database))
        if create_bucket and isinstance(storage := open_storage(settings.storage), BucketStorage):
            storage.create_bucket()
