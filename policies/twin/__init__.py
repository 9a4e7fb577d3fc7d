"""The policy that `schedsim fit` writes: a site's scheduler, as far as its log shows it."""
