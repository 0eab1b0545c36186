"""Checkpoints that are sound as files, but hold a wrong value."""

from pentathlon.trainers.common import checkpoint


def setting(field, value):
    def change(array):
        array[field] = value

    return change


def tampered(model, folder, name, change):
    """The path of the model's checkpoint, after `change` has altered one of its arrays in place."""
    model.save(path := folder / "tampered.zip")
    manifest, arrays = checkpoint.read(path)
    change(arrays[name])
    checkpoint.write(path, manifest, arrays)
    return path
