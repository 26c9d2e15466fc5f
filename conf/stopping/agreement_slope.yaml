defaults:
  - /schema/agreement_slope@_here_

_target_: alner.loop.AgreementSlope
gain: 0.03  # of the peak disagreement
per: 10000
unit: tokens_read
