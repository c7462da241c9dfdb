foreach group : ['SiteWide', 'Packing', 'OtherUsers']
  test('site-' + group, python, args: [files('site_test.py'), group], env: python_harness,
    depends: [product, run_workloads], timeout: 600)
endforeach
