"""The networks: tensors in, logits out, where a positive logit means fake. No Ray and no files.

The public names are in ``__init__.pyi``. Each loads on first use, so extraction never waits for Lightning.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
