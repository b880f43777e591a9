"""Networks, all behind the `Upscaler` contract."""
