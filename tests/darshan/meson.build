test('darshan-samples', python, args: [files('samples_test.py'), command], timeout: 600)
