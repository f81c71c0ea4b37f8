"""What a person does with judgments: preview, trace, revise, repair, accept and publish."""
