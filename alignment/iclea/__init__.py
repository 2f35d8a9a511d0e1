"""ICLEA: interactive contrastive learning for entity alignment (Zeng et al., CIKM 2022)."""
