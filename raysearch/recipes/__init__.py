"""Detector recipes. Each is one file here and one entry below."""

from raysearch.registry import Entry, Registry

DETECTORS = Registry(
    "detector",
    Entry(
        "probe",
        "raysearch.recipes.probe:Probe",
        "Baseline for images or video: any timm backbone, frozen and pooled, under one hidden layer",
    ),
    Entry(
        "mobilenet-dbn",
        "raysearch.recipes.mobilenet_dbn:MobileNetDBN",
        "Fake face images: median filter, MobileNetV2 tuned by chio, deep belief network tuned by bo",
    ),
    Entry(
        "efficientnet-mean",
        "raysearch.recipes.efficientnet:EfficientNetMean",
        "Deepfake video: tracked faces, EfficientNet-B0, mean over frames; tuned by rl-pso (reconstructed)",
    ),
    Entry(
        "efficientnet-gru",
        "raysearch.recipes.efficientnet:EfficientNetGRU",
        "Deepfake video: tracked faces, EfficientNet-B0, GRU over frames; tuned by rl-pso (reconstructed)",
    ),
)
