AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false

Layout/LineLength:
  Max: 100

# As in the other languages, size is left to review.
Metrics:
  Enabled: false

# The gem is built from a clone, and not pushed to a registry.
Gemspec/RequireMFA:
  Enabled: false

# Ruby 3.3.0 cannot pass an anonymous block on from inside another.
Naming/BlockForwarding:
  EnforcedStyle: explicit
