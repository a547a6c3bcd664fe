apiVersion: v2
name: layerguard
description: Screens G-code for sabotage before it reaches a printer
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.28.0-0"
