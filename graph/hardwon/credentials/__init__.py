"""Masking passwords, tokens and keys, so that they are never stored or served.

The patterns are our own. Kingfisher takes seconds to start, and detect-secrets takes a third of a second and knows few
of today's tokens. A hook or a command starts for each call, and cannot wait for either.
"""

from hardwon.credentials.masking import MASK, holds_token, mask, mask_text

__all__ = ["MASK", "holds_token", "mask", "mask_text"]
