# The same, with the prior of the paper's Tables 3 and 4.
extends: paper_seqcvae_sentiwordnet.yaml
regions: {glove: glove.42B.300d.txt}
model: {prior: sentiglove}
