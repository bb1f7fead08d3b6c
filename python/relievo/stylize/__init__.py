"""Multi-view consistent style transfer, after MuVieCAST (Ibrahimli et al. 2024).

Run it as `python -m relievo.stylize`, or call `relievo.stylize.job.stylize_reconstruction`. Only
`options` can be imported without the extra `relievo[stylize]`.
"""
